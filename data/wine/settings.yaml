version: 1
target: cultivar
id_column: false
outcome: 0
wording:
  row: wine
glossary:
  alcohol: {label: alcohol content}
  malic_acid: {label: malic acid level}
  ash: {label: ash content}
  alcalinity_of_ash: {label: ash alkalinity}
  magnesium: {label: magnesium level}
  total_phenols: {label: total phenol level}
  flavanoids: {label: flavonoid level}
  nonflavanoid_phenols: {label: non-flavonoid phenol level}
  proanthocyanins: {label: proanthocyanin level}
  color_intensity: {label: colour intensity}
  hue: {label: hue}
  od280/od315_of_diluted_wines: {label: UV absorbance ratio}
  proline: {label: proline level}
  cultivar:
    label: cultivar
    values: {0: Barolo, 1: Grignolino, 2: Barbera}
