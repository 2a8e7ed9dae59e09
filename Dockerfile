FROM python:3.12-slim

COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[h5ad]" \
    && rm -r /src \
    && useradd --create-home theramark \
    && install -d -o theramark -m 700 /data

USER theramark
# The installed package is read-only, so compiled kernels are cached beside the data.
ENV THERAMARK_DATA_DIR=/data THERAMARK_IN_CONTAINER=1 NUMBA_CACHE_DIR=/data/kernels
VOLUME /data
EXPOSE 8000
CMD ["theramark", "serve", "--no-browser"]
