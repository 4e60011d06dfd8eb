# Reviews each merge request with rolegate. Add this job to .gitlab-ci.yml.
# It needs the variables MODEL_KEY (masked), REVIEW_MODEL, ROLEGATE_URL and ROLEGATE_SHA256.
review:
  # Debian with curl and git.
  image: buildpack-deps:stable-scm
  timeout: 30m
  interruptible: true
  rules:
    # A merge request can edit this job, so one from a fork must not run with the key.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  variables:
    GIT_DEPTH: "0"
    XDG_CONFIG_HOME: /opt/review
  script:
    - folder=$(mktemp -d)
    - curl -fsSL --retry 3 -o "$folder/archive.tar.gz" "${ROLEGATE_URL:?}"
    - echo "${ROLEGATE_SHA256:?}  $folder/archive.tar.gz" | sha256sum --check
    - tar -xzf "$folder/archive.tar.gz" -C "$folder" --strip-components=1
    - export PATH="$folder/bin:$PATH"
    - |
      mkdir -p "$XDG_CONFIG_HOME/rolegate"
      cat > "$XDG_CONFIG_HOME/rolegate/config.toml" <<END
      [providers.main]
      kind = "anthropic"
      api_key_env = "MODEL_KEY"

      [agents.reviewer]
      provider = "main"
      model = "$REVIEW_MODEL"

      [roles]
      reviewers = ["reviewer"]
      END
    # In a merged results pipeline, the checkout is a merge of the branch into its target.
    - >-
      rolegate review --format codequality
      --from "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
      --to "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"
      --background="$CI_MERGE_REQUEST_TITLE"
      > gl-code-quality-report.json
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
