# Every key of version 1. Users keep files like this, so never edit it: it must always open.
version: 1
language: zh
target: defaulted
id_column: application_id
outcome: 1
cutoff: 0.25
wording:
  row: applicant
  rows: people who applied
  outcome: default
  outcome_is: bad
  above_cutoff: declined
  below_cutoff: approved
score: {points: 700, odds: 30, points_to_double: 40}
glossary:
  sex: {label: 性别, values: {female: woman, male: man}, protected: true, forbidden: true}
  card_use:
    label: card use
    unit: of the limit
    format: percent
    phrase: "using {value}"
    action: pay down the card
    direction: raises
  term_months: {format: plain, values: {24: short, 60: long}, direction: lowers}
groups:
  what is owed: [debt, debt_to_income]
rules:
  - name: Who they are
    frozen: [sex]
    only_up: [age, years_employed]
    only_down: [debt]
  - name: Sizes
    between: {loan_amount: [1000, null]}
    max_change: {income: 15%, late_payments: 1}
    step: {loan_amount: 500}
    effort: {income: 2}
  - name: Choices
    enabled: false
    allowed: {term_months: [24, 36, 60]}
    moves: {housing: {renting: [mortgage]}}
  - relation: years_employed <= age - 16
  - together: {years_employed: {age: 1}}
  - derived: {debt_to_income: debt / income}
  - within_data: true
    known_values: true
    round_numbers: true
    sensible_directions: true
    room_to_spare: true
