# Shows what a pull request changes in policy.yaml, pushes it from main, and fails each night if the live policy differs.
# VIEWER_ROLE needs the stack's ViewerPolicy. PUSH_ROLE needs its PolicyPushPolicy, and should trust only the branch main.
# If the deploy is given the policy, remove the trigger "push" and the step "Push". See docs/policy.md.
name: Policy

on:
  pull_request:
    paths: [policy.yaml]
  push:
    branches: [main]
    paths: [policy.yaml]
  schedule:
    - cron: '17 3 * * *'

permissions:
  contents: read
  id-token: write

concurrency: policy-${{ github.event_name }}-${{ github.ref }}

defaults:
  run:
    working-directory: infra

jobs:
  policy:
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

      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ github.event_name == 'push' && vars.PUSH_ROLE || vars.VIEWER_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}

      - name: Validate, and show the changes
        if: github.event_name == 'pull_request'
        run: |
          drift-sync policy validate policy.yaml
          drift-sync policy diff policy.yaml --stack DriftSync || [ $? = 2 ]

      - name: Push
        if: github.event_name == 'push'
        run: drift-sync policy push policy.yaml --stack DriftSync --yes

      - name: Fail on a difference
        if: github.event_name == 'schedule'
        run: drift-sync policy diff policy.yaml --stack DriftSync
