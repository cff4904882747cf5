version: 1
target: failed
id_column: pump_id
outcome: 1
cutoff: 0.3
wording:
  row: pump
  outcome: failure
  outcome_is: bad
  above_cutoff: flagged
  below_cutoff: cleared
glossary:
  pump_id: {label: pump}
  temperature: {label: temperature, unit: °C}
  vibration: {label: vibration, unit: mm/s, direction: raises}
  load: {label: load, format: percent}
  days_since_service: {label: days since service, direction: raises}
  age_years: {label: age, unit: years}
  fluid: {label: fluid}
  failed:
    label: failure
    values: {0: no failure, 1: failure}
rules:
  - name: The pump and its job stay as they are
    frozen: [age_years, fluid]
  - {name: Stay within the data's range, within_data: true}
  - {name: Round numbers, round_numbers: true}
