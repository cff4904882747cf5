version: 1
target: defaulted
id_column: application_id
outcome: 1
cutoff: 0.2
wording:
  row: applicant
  outcome: default
  outcome_is: bad
  above_cutoff: declined
  below_cutoff: approved
glossary:
  application_id: {label: application}
  age: {label: age, unit: years}
  sex: {label: sex}
  housing: {label: housing}
  employment: {label: employment}
  years_employed: {label: job tenure, unit: years}
  income: {label: yearly income}
  debt: {label: existing debt}
  debt_to_income: {label: debt-to-income ratio, format: percent}
  card_use: {label: card use, format: percent}
  late_payments: {label: late payments}
  credit_history_years: {label: credit history, unit: years}
  loan_amount: {label: loan amount}
  term_months: {label: loan term, unit: months}
  purpose: {label: loan purpose}
  defaulted:
    label: default
    values: {0: repaid, 1: default}
