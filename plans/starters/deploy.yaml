description: Test a version, deploy it once a person agrees, check its health, and roll back if that fails.
keywords: deploy release rollout ship rollback
spec:
  goal: Deploy a version, and roll back if it is not healthy
  inputs:
    version: {type: string, minLength: 1, description: The version to deploy}
    previous_version: {type: string, minLength: 1, description: The version to go back to}
    health_url: {type: string, pattern: "^https?://", description: A URL that answers 200 when the service is healthy}
  steps:
    - id: test
      description: Run the tests of the new version
      tool: run_command
      args: {command: run_tests, args: {version: "{{ inputs.version }}"}}
    # The gate has a step of its own, so that saying no is not a failed deployment to roll back.
    - id: go_ahead
      description: Wait for a person to agree
      needs: [test]
      approval: true
      tool: value
      args: {value: "Replace version {{ inputs.previous_version }} with {{ inputs.version }}"}
    - id: deploy
      description: Deploy the new version
      needs: [go_ahead]
      tool: run_command
      args: {command: deploy, args: {version: "{{ inputs.version }}"}}
    - id: health
      description: Check that the service is healthy
      needs: [deploy]
      tool: http_request
      args: {url: "{{ inputs.health_url }}"}
      retries: 4
      timeout: 15
    - id: rollback
      description: Put the previous version back
      needs: [deploy, health]
      trigger: failure
      tool: run_command
      args: {command: deploy, args: {version: "{{ inputs.previous_version }}"}}
    - id: recovered
      description: Check that the rollback worked
      needs: [rollback]
      tool: http_request
      args: {url: "{{ inputs.health_url }}"}
      retries: 4
      timeout: 15
  output: "Version {{ inputs.version }} is live; its health check answered {{ health.status }}."
