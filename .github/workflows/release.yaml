# Publishes a tag such as v1.2.0. The repository needs the variables IMAGE (a name with no tag) and
# REGISTRY_USER, and the secret REGISTRY_PASSWORD.
name: release
on:
  push:
    tags: ["v[0-9]*"]
permissions:
  contents: write
jobs:
  release:
    runs-on: ubuntu-24.04
    env:
      IMAGE: ${{ vars.IMAGE }}
      RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v5
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version: "1.26", check-latest: true, cache: false}
      - name: Test and build
        run: |
          test -n "$IMAGE"
          make test-unit dist image
      - name: Push the image
        env:
          REGISTRY_USER: ${{ vars.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          version=$(scripts/version)
          skopeo login --username "$REGISTRY_USER" --password-stdin "${IMAGE%%/*}" <<<"$REGISTRY_PASSWORD"
          skopeo copy --all --preserve-digests "oci-archive:dist/schedprobe_${version}_image.tar" "docker://$IMAGE:${version/+/-}"
      - name: Publish the files
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file CHANGELOG.md dist/*
