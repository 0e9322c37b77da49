# From the repository's root: docker build -f deploy/Dockerfile -t podfit:0.1.0 .
FROM python:3.13-slim AS build
WORKDIR /src
COPY requirements.txt ./
RUN python -m venv /opt/podfit && /opt/podfit/bin/pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml README.md ./
COPY certs certs
COPY policies policies
COPY webhook webhook
RUN /opt/podfit/bin/pip install --no-cache-dir --no-deps . && /opt/podfit/bin/pip uninstall -y pip

FROM python:3.13-slim
COPY --from=build /opt/podfit /opt/podfit
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["/opt/podfit/bin/podfit"]
CMD ["--help"]
