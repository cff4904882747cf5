version: 1
language: zh
target: defaulted
id_column: customer_id
outcome: 1
cutoff: 0.4
method: shapley
gradients_from: median
table:
  sheet: Loans
  encoding: utf-8
  separator: ','
  header: 1
  decimal_mark: .
  day_first: true
  na_is_category: false
  exact_spelling: true
  columns:
    income: income
  inputs:
  - age
  - sex
  - income
  - debt
  - late_payments
  - housing
  - debt_ratio
  categories:
    city:
    - Oslo
    - Zürich
    - 北京
  leave_out_unscorable: true
wording:
  row: applicant
  rows: applicants
  outcome: default
  outcome_is: bad
  above_cutoff: declined
  below_cutoff: approved
score:
  points: 700.0
  odds: 30.0
  points_to_double: 40.0
glossary:
  sex:
    label: sex at birth
    values:
      0: woman
      1: man
    protected: true
    forbidden: true
  debt:
    unit: thousand
    phrase: owing {value}
    action: repay a loan
    direction: raises
  debt_ratio:
    format: percent
  age:
    format: plain
  income:
    direction: lowers
groups:
  owed:
  - debt
  - debt_ratio
rules:
- name: Fixed
  frozen:
  - age
  only_up:
  - income
  only_down:
  - debt
  - late_payments
- name: Sizes
  between:
    debt:
    - 1.0
    - null
  max_change:
    income: 30%
    late_payments: 3.0
  step:
    debt: 0.5
  effort:
    income: 2.0
- name: Housing
  enabled: false
  allowed:
    housing:
    - 1
    - 2
  moves:
    housing:
      2:
      - 1
  together:
    age:
      income: 0.5
- relation: debt <= income
- derived:
    debt_ratio: debt / income
- within_data: true
  known_values: true
  round_numbers: true
  sensible_directions: true
  room_to_spare: true
