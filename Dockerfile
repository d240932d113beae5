FROM python:3.11-slim-bookworm AS build

# PyPI's Linux build of torch brings gigabytes of CUDA, which only an encoder on a GPU uses.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu

ENV PIP_NO_CACHE_DIR=1 PATH=/opt/trivium/bin:$PATH
WORKDIR /src
COPY requirements.lock .
RUN python -m venv /opt/trivium \
    && pip install --constraint requirements.lock --index-url "$TORCH_INDEX" --no-deps torch
COPY . .
RUN pip install --constraint requirements.lock '.[sftp]'

# true downloads and converts the default models now, so that the container starts offline.
ARG BAKE_MODELS=false
RUN mkdir /opt/models \
    && if [ "$BAKE_MODELS" = true ]; then TRIVIUM_MODEL_DIR=/opt/models trivium models pull; fi


FROM python:3.11-slim-bookworm

# For git sources. Debian removes old versions, so a pin would soon break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 trivium && install -d -o trivium -g trivium /data
COPY --from=build /opt/trivium /opt/trivium
COPY --from=build --chown=trivium:trivium /opt/models /data/models

ENV PATH=/opt/trivium/bin:$PATH TRIVIUM_DATA_DIR=/data TRIVIUM_MODEL_DIR=/data/models
USER 1000
WORKDIR /data
VOLUME /data
EXPOSE 8000

# The first start may have to download the models.
HEALTHCHECK --interval=30s --timeout=5s --start-period=10m \
    CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8000/health', trust_env=False).raise_for_status()"]

ENTRYPOINT ["trivium"]
CMD ["serve", "--host", "0.0.0.0"]
