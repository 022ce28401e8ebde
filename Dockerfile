FROM python:3.11-slim

# Reins needs only torch's CPU build. Name an index that has it, and the image is gigabytes smaller.
ARG PIP_EXTRA_INDEX_URL

COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src \
    && rm -r /src \
    && useradd --create-home --uid 1000 reins \
    && install --directory --owner reins --mode 700 /data

USER reins
WORKDIR /home/reins
ENV REINS_DATA_DIR=/data
EXPOSE 8000
CMD ["reins", "serve", "--host", "0.0.0.0"]
