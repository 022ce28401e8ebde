import logging


def configure_logging() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("reins").setLevel(logging.INFO)


log = logging.getLogger("reins")
