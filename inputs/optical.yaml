# Goes from three bands of a GeoTIFF to their covariance field, which is a GeoTIFF on the same map, and to a colour picture.
# By default it reads a small synthetic scene, which make_optical_scene.yaml wrote. For one of Sentinel-2:
#   miniapp inputs/optical.yaml --set file=scene.tif --set red=B04 --set green=B03 --set blue=B02
params:
  file: inputs/synthetic_optical.tif
  red: red
  green: green
  blue: blue

stages:
  - read: {file: "${file}", arrays: {r: "${red}", g: "${green}", b: "${blue}"}}
  - covariance: {bands: [r, g, b], size: 3, out: C}
  - write: {file: out/optical_covariance.tif, arrays: [C], compress: true}
  - plot: {rgb: [r, g, b], range: [2%, 98%], title: True colour, file: out/optical.svg}
