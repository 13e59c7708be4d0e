#!/usr/bin/env bash
# Makes every size from the SVG files. Needs Node.js and rsvg-convert.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

npx --yes @tauri-apps/cli@2 icon usher.svg --output "$work"
cp "$work"/{32x32.png,128x128.png,128x128@2x.png,icon.png,icon.icns,icon.ico} .

echo '.ground { display: none } .mark { fill: #000; stroke: #000 }' > "$work/template.css"
for svg in tray/*.svg; do
  rsvg-convert --width 64 "$svg" --output "${svg%.svg}.png"
  rsvg-convert --width 44 --stylesheet "$work/template.css" "$svg" --output "${svg%.svg}-template.png"
done
