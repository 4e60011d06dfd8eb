# Reviews each pull request with rolegate. Save it as .github/workflows/review.yml.
# It needs the secret MODEL_KEY, and the variables REVIEW_MODEL, ROLEGATE_URL and ROLEGATE_SHA256.
name: Review

on:
  pull_request:
    types: [opened, reopened, synchronize, ready_for_review]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    # The pull requests of forks and of Dependabot get no secrets here. `rolegate serve` can review those.
    if: >-
      github.event.pull_request.head.repo.full_name == github.repository
      && github.actor != 'dependabot[bot]'
      && !github.event.pull_request.draft
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      # The base, so that nothing from the pull request is checked out or run.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          fetch-depth: 0
          persist-credentials: false

      - name: Install rolegate
        env:
          ROLEGATE_URL: ${{ vars.ROLEGATE_URL }}
          ROLEGATE_SHA256: ${{ vars.ROLEGATE_SHA256 }}
        run: |
          folder=$(mktemp -d "$RUNNER_TEMP/rolegate.XXXXXX")
          curl -fsSL --retry 3 -o "$folder/archive.tar.gz" "${ROLEGATE_URL:?}"
          echo "${ROLEGATE_SHA256:?}  $folder/archive.tar.gz" | sha256sum --check
          tar -xzf "$folder/archive.tar.gz" -C "$folder" --strip-components=1
          echo "$folder/bin" >> "$GITHUB_PATH"

      - name: Review
        env:
          XDG_CONFIG_HOME: ${{ runner.temp }}
          FORGE_TOKEN: ${{ github.token }}
          MODEL_KEY: ${{ secrets.MODEL_KEY }}
          MODEL: ${{ vars.REVIEW_MODEL }}
          PR: ${{ github.event.pull_request.number }}
        run: |
          mkdir -p "$XDG_CONFIG_HOME/rolegate"
          cat > "$XDG_CONFIG_HOME/rolegate/config.toml" <<END
          [providers.main]
          kind = "anthropic"
          api_key_env = "MODEL_KEY"

          [agents.reviewer]
          provider = "main"
          model = "$MODEL"

          [roles]
          reviewers = ["reviewer"]

          [forges."${GITHUB_SERVER_URL#https://}"]
          kind = "github"
          api_url = "$GITHUB_API_URL"
          token_env = "FORGE_TOKEN"
          END
          rolegate review --pr "$PR" --post
