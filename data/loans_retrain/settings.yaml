version: 1
target: defaulted
id_column: application_id
outcome: 1
cutoff: 0.2
wording: {row: applicant, outcome: default, outcome_is: bad, above_cutoff: declined, below_cutoff: approved}
glossary:
  application_id: {label: application}
  age: {label: age, unit: years, protected: true}
  sex: {label: sex, protected: true}
  housing: {label: housing}
  employment: {label: employment}
  years_employed: {label: job tenure, unit: years, phrase: '{value} with one employer', action: stay with
      the same employer, direction: lowers}
  income: {label: yearly income, action: bring six months of bank statements, direction: lowers}
  debt: {label: existing debt, action: repay part of it first, direction: raises}
  debt_to_income: {label: debt-to-income ratio, format: percent, direction: raises}
  card_use: {label: card use, format: percent, action: pay down the card, direction: raises}
  late_payments: {label: late payments, action: pay on time until old ones lapse, direction: raises}
  credit_history_years: {label: credit history, unit: years, action: keep the oldest account open}
  loan_amount: {label: loan amount, action: ask for less, direction: raises}
  term_months: {label: loan term, unit: months, action: ask for a shorter term, direction: raises}
  purpose: {label: loan purpose}
  defaulted:
    label: default
    values: {0: repaid, 1: default}
  applied_on: {label: application date}
  title: {label: title}
  collection_calls: {label: collection calls}
rules:
- name: Circumstances stay as they are
  frozen: [sex, housing, employment, purpose]
- name: The record stays as it is
  frozen: [title, collection_calls]
- name: Debt ratio is recomputed
  derived: {debt_to_income: debt / income}
- name: Time passes for everything
  only_up: [years_employed]
  max_change: {years_employed: 3}
  together:
    years_employed: {age: 1, credit_history_years: 1}
- {name: No work before 16, relation: years_employed <= age - 16}
- {name: No credit before 18, relation: credit_history_years <= age - 18}
- name: Income rises by 15% at most
  only_up: [income]
  max_change: {income: 15%}
  effort: {income: 2}
- name: Late payments lapse slowly
  max_change: {late_payments: 1}
  effort: {late_payments: 2}
- name: Terms of 24, 36 or 60 months
  allowed:
    term_months: [24, 36, 60]
- {name: Stay within the data's range, within_data: true}
- {name: Round numbers, round_numbers: true}
- {name: Sensible directions, sensible_directions: true}
- {name: Room to spare, room_to_spare: true}
