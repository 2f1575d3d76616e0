# Comments on each pull request, fails on a critical change, and waits after the apply. See docs/terraform.md.
# Set the repository variables DRIFT_SYNC_REPOSITORY, DRIFT_SYNC_REF, PLAN_ROLE, APPLY_ROLE and AWS_REGION.
name: Terraform

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  id-token: write
  pull-requests: write

concurrency: terraform-${{ github.ref }}

defaults:
  run:
    # This turns on pipefail.
    shell: bash
    working-directory: infra

jobs:
  terraform:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          path: infra

      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.DRIFT_SYNC_REPOSITORY }}
          ref: ${{ vars.DRIFT_SYNC_REF }}
          token: ${{ secrets.DRIFT_SYNC_READ_TOKEN || github.token }}
          path: drift-sync
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Install drift-sync
        working-directory: drift-sync
        run: npm ci && npm link

      - uses: hashicorp/setup-terraform@v3
        with:
          # The wrapper would put the plan's JSON, with its secrets, into the step's outputs.
          terraform_wrapper: false
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ github.event_name == 'push' && vars.APPLY_ROLE || vars.PLAN_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}

      - name: Plan
        run: |
          terraform init -input=false
          terraform plan -input=false -out tfplan
          terraform show -json tfplan > plan.json

      - name: Check
        run: drift-sync check --stack DriftSync --plan plan.json --fail-on critical --markdown | tee comment.md

      - name: Comment
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
        run: |
          if [ -s comment.md ]; then
            gh pr comment "$PULL_REQUEST" --body-file comment.md
          fi

      - name: Apply, and wait
        if: github.event_name == 'push'
        run: |
          drift-sync check --stack DriftSync --plan plan.json --fail-on critical --json |
            jq -r '.clusters[] | select(all(.planned[]; .field != "exists")) | .id' > clusters.txt
          terraform apply -input=false tfplan
          xargs -r drift-sync wait --stack DriftSync --timeout 30m < clusters.txt
