description: Alert the team, hand a responder the runbook and past incidents, confirm the recovery and write it up.
keywords: incident outage downtime postmortem responder oncall
spec:
  goal: Handle an incident from the alert to the write-up
  inputs:
    summary: {type: string, minLength: 1, description: What is wrong}
    health_url: {type: string, pattern: "^https?://", description: A URL that answers 200 when the service is healthy}
    notify: {type: array, items: {type: string, pattern: "@"}, minItems: 1, description: Who gets the emails}
  steps:
    - id: opened
      description: Note the time
      tool: current_time
    - id: alert
      description: Tell the team; the work goes on if mail is down too
      tool: send_email
      args: {to: "{{ inputs.notify }}", subject: "Incident: {{ inputs.summary }}", body: "Opened at {{ opened.iso }}."}
      on_failure: continue
    - id: probe
      description: See whether the service answers
      tool: http_request
      args: {url: "{{ inputs.health_url }}"}
      timeout: 15
      on_failure: continue
    - id: runbook
      description: Search the uploaded runbooks
      tool: search_documents
      args: {query: "{{ inputs.summary }}", top_k: 2}
    - id: earlier
      description: Recall similar incidents
      tool: query_memory
      args: {topic: "{{ inputs.summary }}", top_k: 3}
    - id: briefing
      description: Put together what is known
      tool: execute_code
      args:
        code: |
          lines = ["Fix this, then say what you did: " + {{ inputs.summary }}]
          lines += [f"From {passage['path']}: {passage['text']}" for passage in {{ runbook }}]
          "\n\n".join(lines + {{ earlier }})
    - id: fix
      description: Have a person fix it
      needs: [probe]
      tool: manual
      args: {instructions: "{{ briefing }}"}
    - id: recovered
      description: Confirm that the service is healthy
      needs: [fix]
      tool: http_request
      args: {url: "{{ inputs.health_url }}"}
      retries: 4
      timeout: 15
    - id: closed
      description: Note the time again
      needs: [recovered]
      tool: current_time
    - id: write_up
      description: Save the timeline
      tool: write_file
      args:
        path: incident.md
        content: |
          # {{ inputs.summary }}

          - {{ opened.iso }}: opened. Health check: {{ probe.status ?? "failed" }}.
          - Fix: {{ fix }}
          - {{ closed.iso }}: closed. Health check: {{ recovered.status }}.
    - id: remember
      description: Remember the fix for next time
      needs: [recovered]
      tool: store_fact
      args: {content: "Incident of {{ opened.date }}: {{ inputs.summary }}. Fix: {{ fix }}", importance: 0.8}
    - id: all_clear
      description: Tell the team that it is over
      tool: send_email
      args: {to: "{{ inputs.notify }}", subject: "Resolved: {{ inputs.summary }}", body: "Healthy again at {{ closed.iso }}."}
  output: "{{ remember }}"
