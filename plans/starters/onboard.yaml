description: Have a new colleague's accounts created, then mail them a checklist and tell their manager.
keywords: onboard onboarding hire employee colleague newcomer welcome
spec:
  goal: Onboard a new colleague
  inputs:
    name: {type: string, minLength: 1}
    email: {type: string, pattern: "@"}
    manager_email: {type: string, pattern: "@"}
    start_date: {type: string, pattern: "^[0-9]{4}-[0-9]{2}-[0-9]{2}$", description: "Such as 2027-03-01"}
    systems: {type: array, items: {type: string}, minItems: 1, default: [mail, chat], description: The accounts to create}
  steps:
    - id: checklist
      description: Draw up the first month
      tool: execute_code
      args:
        code: |
          from datetime import date, timedelta

          start = date.fromisoformat({{ inputs.start_date }})
          tasks = [(0, f"Sign in to {system}") for system in {{ inputs.systems }}]
          tasks += [(0, "Meet your manager"), (7, "Look back on the first week"), (28, "Agree on goals for the quarter")]
          lines = [f"- [ ] {(start + timedelta(days=days)).isoformat()}: {task}" for days, task in tasks]
          "\n".join(["# Welcome, " + {{ inputs.name }}, ""] + lines)
    - id: save
      description: Save the checklist
      tool: write_file
      args: {path: checklist.md, content: "{{ checklist }}"}
    - id: accounts
      description: Have a person create each account
      needs: [save]
      for_each: "{{ inputs.systems }}"
      tool: manual
      args: {instructions: "Create a {{ item }} account for {{ inputs.name }} ({{ inputs.email }})."}
    - id: welcome
      description: Welcome them, with a copy to their manager
      needs: [accounts]
      tool: send_email
      args:
        to: ["{{ inputs.email }}"]
        cc: ["{{ inputs.manager_email }}"]
        subject: "Welcome, {{ inputs.name }}"
        body: "Your accounts are ready for {{ inputs.start_date }}. Your checklist is attached."
        attachments: [checklist.md]
    - id: remember
      description: Remember who joined
      needs: [welcome]
      tool: store_fact
      args: {content: "{{ inputs.name }} ({{ inputs.email }}) starts on {{ inputs.start_date }} under {{ inputs.manager_email }}."}
  output: "{{ remember }}"
