# From the root of the repository: docker build -f deploy/Dockerfile -t schedprobe .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETARCH
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags="-s -w -X main.release=$(scripts/version)" -o /probe ./cmd/probe

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /probe /usr/bin/probe
# It stays uid 0, since a runtime gives added capabilities to no other user.
ENTRYPOINT ["/usr/bin/probe"]
CMD ["agent"]
