version: 1
target: malignant
id_column: false
outcome: 1
wording:
  row: sample
  outcome: malignancy
  outcome_is: bad
  above_cutoff: classed as malignant
  below_cutoff: classed as benign
# Each measure describes the cell nuclei in one image. The table's "worst" is the mean of the
# three largest values, and its "error" is the standard error.
glossary:
  mean radius: {label: average radius}
  mean texture: {label: average texture}
  mean perimeter: {label: average perimeter}
  mean area: {label: average area}
  mean smoothness: {label: average smoothness}
  mean compactness: {label: average compactness}
  mean concavity: {label: average concavity}
  mean concave points: {label: average concave-point score}
  mean symmetry: {label: average symmetry}
  mean fractal dimension: {label: average fractal dimension}
  radius error: {label: radius variation}
  texture error: {label: texture variation}
  perimeter error: {label: perimeter variation}
  area error: {label: area variation}
  smoothness error: {label: smoothness variation}
  compactness error: {label: compactness variation}
  concavity error: {label: concavity variation}
  concave points error: {label: concave-point score variation}
  symmetry error: {label: symmetry variation}
  fractal dimension error: {label: fractal dimension variation}
  worst radius: {label: peak radius}
  worst texture: {label: peak texture}
  worst perimeter: {label: peak perimeter}
  worst area: {label: peak area}
  worst smoothness: {label: peak smoothness}
  worst compactness: {label: peak compactness}
  worst concavity: {label: peak concavity}
  worst concave points: {label: peak concave-point score}
  worst symmetry: {label: peak symmetry}
  worst fractal dimension: {label: peak fractal dimension}
  malignant:
    label: diagnosis
    values: {0: benign, 1: malignant}
