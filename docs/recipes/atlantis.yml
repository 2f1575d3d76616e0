# A server-side repos.yaml. Atlantis posts each step's output as its comment. See docs/terraform.md.
# Its image needs drift-sync and jq.
repos:
  - id: /.*/
    workflow: drift-sync

workflows:
  drift-sync:
    plan:
      steps:
        - init
        - plan
        - run: terraform$ATLANTIS_TERRAFORM_VERSION show -json "$PLANFILE" | drift-sync check --stack DriftSync --plan - --fail-on critical
    apply:
      steps:
        # The clusters may have changed since the plan, so it is checked again.
        - run: |
            set -e
            terraform$ATLANTIS_TERRAFORM_VERSION show -json "$PLANFILE" > "$SHOWFILE"
            drift-sync check --stack DriftSync --plan "$SHOWFILE" --fail-on critical
            drift-sync check --stack DriftSync --plan "$SHOWFILE" --fail-on critical --json > "$PLANFILE.check"
        - apply
        - run: |
            jq -r '.clusters[] | select(all(.planned[]; .field != "exists")) | .id' "$PLANFILE.check" |
              xargs -r drift-sync wait --stack DriftSync --timeout 30m
