export function quantile(values, fraction) {
  return Float64Array.from(values).sort()[Math.floor(values.length * fraction)]
}

export const median = (values) => quantile(values, 0.5)

function meanAndItsVariance(values) {
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length
  const variance = values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / (values.length - 1)
  return [mean, variance / values.length]
}

export function welchT(first, second) {
  const [[meanA, varianceA], [meanB, varianceB]] = [first, second].map(meanAndItsVariance)
  return (meanA - meanB) / Math.sqrt(varianceA + varianceB)
}
