# From the repository's root: docker build -f deploy/Dockerfile -t schedlog .
ARG BASE=docker.io/library/python:3.11-slim-bookworm

FROM ${BASE} AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY sidecar sidecar
RUN python -m venv --without-pip /opt/schedlog \
    && python -m pip --python /opt/schedlog/bin/python install --no-cache-dir -c constraints.txt .

FROM ${BASE}
COPY --from=build /opt/schedlog /opt/schedlog
# A new named volume takes its owner from this directory.
RUN install -d -o 65532 -g 65532 -m 0700 /var/lib/schedlog
ENV PATH=/opt/schedlog/bin:$PATH
# A number, since the kubelet cannot tell that a name is not root.
USER 65532:65532
# Fails the build on a base with no time zones.
RUN schedlog filter --timezone Europe/Berlin /dev/null
EXPOSE 9877
ENTRYPOINT ["schedlog"]
CMD ["--help"]
