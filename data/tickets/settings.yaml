version: 1
target: escalated
id_column: ticket_id
outcome: 1
cutoff: 0.4
wording:
  row: ticket
  outcome: escalation
  outcome_is: bad
  above_cutoff: urgent
  below_cutoff: routine
glossary:
  ticket_id: {label: ticket}
  message: {label: message}
  channel: {label: channel}
  earlier_contacts: {label: earlier contacts, direction: raises}
  order_value: {label: order value}
  escalated:
    label: escalation
    values: {0: no escalation, 1: escalation}
