# From the repository's root: docker build -f deploy/Dockerfile -t podfit:0.3.0 .
FROM python:3.13-slim AS build
WORKDIR /src
COPY requirements.txt ./
RUN python -m venv /opt/podfit && /opt/podfit/bin/pip install --no-cache-dir --no-compile -r requirements.txt
COPY pyproject.toml README.md ./
COPY certs certs
COPY policies policies
COPY webhook webhook
RUN /opt/podfit/bin/pip install --no-cache-dir --no-compile --no-deps .
RUN /opt/podfit/bin/pip uninstall -y pip
# pip's bytecode is valid only while each file keeps its time, and some builders round those. On a
# read-only file system, every start would then compile the sources again. The Kubernetes client's
# generated classes are large, and podfit never loads them.
RUN python -m compileall -q --invalidation-mode unchecked-hash -x 'client/(api|models)/[a-z]' /opt/podfit

FROM python:3.13-slim
COPY --from=build /opt/podfit /opt/podfit
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["/opt/podfit/bin/podfit"]
CMD ["--help"]
