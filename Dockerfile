# Serves the graph that is mounted at /graph. See docs/service.md.
FROM python:3.14-slim

# With EXTRA=cpu, the image can also search and generate.
ARG EXTRA=
RUN --mount=type=bind,target=/source pip install --no-cache-dir "/source${EXTRA:+[$EXTRA]}"

RUN useradd --create-home denograph && install -d -o denograph /cache
USER denograph
# Listening beyond loopback makes the server ask for DENOGRAPH_TOKEN.
ENV DENOGRAPH_HOST=0.0.0.0 DENOGRAPH_PORT=8000 DENOGRAPH_CACHE=/cache HF_HOME=/cache/models
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD python -c \
    "from urllib.request import urlopen; urlopen('http://127.0.0.1:$DENOGRAPH_PORT/v1/ready')"
ENTRYPOINT ["denograph"]
CMD ["serve", "/graph"]
