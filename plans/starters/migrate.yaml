description: Back a database up, apply a migration, validate the schema, and restore the backup if that fails.
keywords: migrate migration database schema backup restore
spec:
  goal: Migrate the database, and restore it if the result is wrong
  inputs:
    migration: {type: string, minLength: 1, description: The name of the migration to apply}
    table: {type: string, minLength: 1, description: A table that must exist afterwards}
    columns: {type: array, items: {type: string}, default: [], description: Columns that it must have}
    may_remove: {type: array, items: {type: string}, default: [], description: Tables that the migration may remove}
  steps:
    - id: now
      description: Note the time, to name the backup
      tool: current_time
    - id: before
      description: Record the schema
      tool: list_tables
      args: {database: main}
    # The gate has a step of its own, so that saying no restores nothing, and comes first, so that the backup is fresh.
    - id: go_ahead
      description: Wait for a person to agree
      needs: [before]
      approval: true
      tool: value
      args: {value: "Back the database up and apply {{ inputs.migration }}"}
    - id: backup
      description: Back the database up
      needs: [go_ahead]
      tool: run_command
      args: {command: backup_database, args: {name: "before-{{ now.unix }}"}}
    - id: apply
      description: Apply the migration
      needs: [backup]
      tool: run_command
      args: {command: apply_migration, args: {migration: "{{ inputs.migration }}"}}
    - id: after
      description: Read the new schema
      needs: [apply]
      tool: list_tables
      args: {database: main}
    - id: validate
      description: Check that what should be there is, and that no table was lost
      tool: execute_code
      args:
        code: |
          before, after, table = {{ before }}, {{ after }}, {{ inputs.table }}
          faults = [f"the table {name} is gone" for name in before if name not in after and name not in {{ inputs.may_remove }}]
          if table not in after:
              faults.append(f"there is no table {table}")
          faults += [f"{table} has no column {name}" for name in {{ inputs.columns }} if name not in after.get(table, {})]
          if faults:
              raise ValueError("After the migration " + "; ".join(faults))
          [name for name in after if after[name] != before.get(name)]
    - id: restore
      description: Restore the backup
      needs: [apply, after, validate]
      trigger: failure
      tool: run_command
      args: {command: restore_database, args: {name: "before-{{ now.unix }}"}}
  output: {changed_tables: "{{ validate }}", backup: "before-{{ now.unix }}"}
