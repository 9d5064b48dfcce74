# The Python SDK with the first example of its README.
ARG PYTHON_IMAGE=python:3.13-slim-bookworm

FROM ${PYTHON_IMAGE}
COPY shared/sdk/python /sdk
RUN pip install --no-cache-dir /sdk \
    && awk '/^```python/ { inside = 1; next } inside && /^```/ { exit } inside' /sdk/README.md >/billing.py \
    && mkdir /data && chown 10001:10001 /data
USER 10001:10001
WORKDIR /data
ENV HOME=/data JETJOB_DATA_DIR=/data
