# From the repository's root: docker build -f deploy/Dockerfile -t meshdex:0.3.0.dev0 .
# It has every extra but `gl`. The network of `deep` is downloaded into /cache on first use.
FROM python:3.14-slim AS build
COPY . /source
RUN python -m venv /opt/meshdex \
    && /opt/meshdex/bin/pip install --no-cache-dir --constraint /source/constraints.txt \
        "/source[deep,mcp,meshopt,parquet,postgres,s3,scans,step,usd]"

FROM python:3.14-slim
COPY --from=build /opt/meshdex /opt/meshdex
# OpenCASCADE is linked against OpenGL, and 7z and RAR archives are read by libarchive.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgl1 libx11-6 libarchive-tools \
    && rm -r /var/lib/apt/lists
ENV PATH=/opt/meshdex/bin:$PATH \
    MESHDEX_IMAGE_KERNELS=/opt/meshdex/kernels
RUN NUMBA_CACHE_DIR=$MESHDEX_IMAGE_KERNELS meshdex warm-up
RUN useradd --uid 10001 --create-home meshdex \
    && install -d -o meshdex -g meshdex /data/files /cache
ENV XDG_CACHE_HOME=/cache \
    NUMBA_CACHE_DIR=/cache/kernels \
    MESHDEX_INDEX_FOLDER=/cache/indexes
USER 10001
WORKDIR /data
EXPOSE 50051 8050 9090
ENTRYPOINT ["meshdex"]
CMD ["serve"]
