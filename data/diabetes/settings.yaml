version: 1
target: progression
id_column: false
wording:
  row: patient
  outcome: disease progression
  outcome_is: bad
glossary:
  age: {label: age, unit: years}
  sex:  # the source does not say which code is which
    label: sex
    values: {1: group 1, 2: group 2}
  bmi: {label: body mass index}
  blood_pressure: {label: blood pressure}
  total_cholesterol: {label: total cholesterol level}
  ldl: {label: LDL level}
  hdl: {label: HDL level}
  cholesterol_to_hdl: {label: cholesterol-to-HDL ratio}
  log_triglycerides: {label: log triglyceride level}
  blood_sugar: {label: blood sugar level}
  progression: {label: disease progression}
