FROM mambaorg/micromamba:2
USER root

# torch from conda-forge, since pip's build for Linux brings gigabytes of CUDA that Reins never uses.
RUN micromamba create --yes --prefix /opt/reins --channel conda-forge \
        python=3.14 pip "pytorch-cpu>=2.10" \
    && micromamba clean --all --yes
ENV PATH=/opt/reins/bin:$PATH

# Box2D has no wheel.
RUN apt-get update && apt-get install --yes --no-install-recommends g++ swig \
    && pip install --no-cache-dir box2d-py==2.3.8 \
    && apt-get autoremove --purge --yes g++ swig && apt-get clean

COPY . /src
RUN sed --in-place '/^torch==/d' /src/constraints.txt \
    && pip install --no-cache-dir --constraint /src/constraints.txt /src \
    && rm -r /src \
    && useradd --create-home --uid 1000 reins \
    && install --directory --owner reins --mode 700 /data

USER reins
WORKDIR /home/reins
ENV REINS_DATA_DIR=/data
EXPOSE 8000
ENTRYPOINT []
CMD ["reins", "serve", "--host", "0.0.0.0"]
