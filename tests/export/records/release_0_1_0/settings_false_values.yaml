version: 1
target: false
id_column: false
outcome: 'Yes'
method: integrated_gradients
table:
  separator: "\t"
  header: false
  decimal_mark: ','
  day_first: false
wording:
  outcome_is: good
glossary:
  code:
    values:
      '01': 'no'
      1: one
      2.5: '2020-01-01'
rules: []
