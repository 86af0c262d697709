# `docker build .` gives the serving image. `--target train` gives one with TensorFlow too.
ARG BASE=python:3.14-slim-trixie

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY requirements/serve.txt .
RUN python3 -m venv /opt/churn && /opt/churn/bin/pip install --quiet -r serve.txt

FROM build AS build-train
COPY requirements/train.txt .
RUN /opt/churn/bin/pip install --quiet -r train.txt

# The project is installed apart from its libraries, so that a change to it rebuilds little.
FROM build AS project
COPY . .
RUN /opt/churn/bin/pip install --quiet --no-deps --no-warn-script-location --root /project .

FROM ${BASE} AS base
ENV PATH=/opt/churn/bin:$PATH HOME=/tmp CHURN_HOST=0.0.0.0 CHURN_PORT=8000
WORKDIR /srv
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python3", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['CHURN_PORT'])); c.request('GET', '/ready'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["churn"]
CMD ["serve"]

FROM base AS train
COPY --from=build-train /opt/churn /opt/churn
COPY --from=project /project/opt/churn /opt/churn

FROM base AS serve
COPY --from=build /opt/churn /opt/churn
COPY --from=project /project/opt/churn /opt/churn
