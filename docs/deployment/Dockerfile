# From the top of a checkout: docker build -f docs/deployment/Dockerfile .
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/crowdhub && /opt/crowdhub/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
COPY --from=build /opt/crowdhub /opt/crowdhub
RUN useradd --system --uid 10001 --home-dir /var/lib/crowdhub crowdhub \
    && install -d -o crowdhub -g crowdhub -m 700 /var/lib/crowdhub
ENV PATH=/opt/crowdhub/bin:$PATH CROWDHUB_HOME=/var/lib/crowdhub CROWDHUB_LOG_FORMAT=json
USER crowdhub
WORKDIR /var/lib/crowdhub
VOLUME /var/lib/crowdhub
EXPOSE 8000
CMD ["crowdhub", "serve", "--host", "0.0.0.0"]
