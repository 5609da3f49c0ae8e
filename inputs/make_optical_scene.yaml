# Writes the synthetic GeoTIFF that optical.yaml reads. It has fields with furrows, a calm lake, and a corner without data.
params: {output: out/synthetic_optical.tif}

stages:
  - generate: {shape: [48], dims: [y], arrays: {lat: 49.7 - 0.001 * y}}
  - generate: {shape: [64], dims: [x], arrays: {lon: 6.1 + 0.001 * x}}
  - label: {in: lat, units: degrees_north, out: lat}
  - label: {in: lon, units: degrees_east, out: lon}
  - generate:
      shape: [48, 64]
      dims: [y, x]
      dtype: float32
      arrays:
        land: where(x + y < 9, nan, hypot(x - 42, 1.4 * (y - 26)) > 13)
        crop: (x // 16 + y // 12) % 2
        red: 0.02 + land * (0.3 - 0.2 * crop + 0.04 * (1 - crop) * (y % 2) + 0.01 * uniform(1))
        green: 0.06 + land * (0.18 + 0.06 * crop * uniform(2))
        blue: 0.16 - land * (0.06 + 0.04 * crop - 0.01 * uniform(3))
  - label: {in: red, coords: {y: lat, x: lon}, out: red}
  - write: {file: "${output}", arrays: [red, green, blue], compress: true}
