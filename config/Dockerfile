# From the top of the checkout: docker build --file config/Dockerfile --tag basketwatch .

FROM python:3.12-slim AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY src src
RUN python -m venv /opt/basketwatch && /opt/basketwatch/bin/pip install --no-cache-dir .

FROM python:3.12-slim
COPY --from=build /opt/basketwatch /opt/basketwatch
ENV PATH=/opt/basketwatch/bin:$PATH \
    BASKETWATCH_STATE__DIRECTORY=/var/lib/basketwatch \
    NUMBA_CACHE_DIR=/var/cache/basketwatch
RUN useradd --uid 10001 basketwatch \
    && install -d -o basketwatch -m 700 /var/lib/basketwatch /var/cache/basketwatch \
    && install -d /etc/basketwatch \
    && basketwatch init /etc/basketwatch/basketwatch.toml
USER 10001
VOLUME /var/lib/basketwatch
# The second port is that of a group's assemblers and miners.
EXPOSE 8750 8770
HEALTHCHECK --start-period=2m \
    CMD for port in 8750 8770; do \
        python -c "import urllib.request as u; u.urlopen('http://127.0.0.1:$port/healthz')" && exit 0; \
    done; exit 1
ENTRYPOINT ["basketwatch"]
CMD ["run", "--config", "/etc/basketwatch/basketwatch.toml"]
