ARG BUILD_IMAGE=golang:1.26
# The binary is static, so it needs no base. Name one to add programs, such as a stdio MCP server.
ARG RUNTIME_IMAGE=scratch

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=${VERSION}" -o /out/toolchat ./cmd/server \
    && mkdir -p /out/data /out/root && mkdir -m 1777 /out/root/tmp

FROM ${RUNTIME_IMAGE}
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
# SQLite needs /tmp for large sorts.
COPY --from=build /out/root/ /
COPY --from=build --chown=65532:65532 /out/data /data
COPY --from=build /out/toolchat /usr/local/bin/
ENV TOOLCHAT_LISTEN=0.0.0.0:8080 TOOLCHAT_DATA_DIR=/data HOME=/data
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=15s --timeout=5s --start-period=10s CMD ["/usr/local/bin/toolchat", "healthcheck"]
ENTRYPOINT ["/usr/local/bin/toolchat"]
