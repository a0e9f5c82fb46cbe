# base, with numpy, pandas and matplotlib ready to import.
version: 1
from: base
pip:
  - matplotlib
  - numpy
  - pandas
setup:
  # matplotlib lists the fonts at each user's first plot, and keeps the list in that user's home.
  - |
    runuser -u sandbox -- env HOME=/home/sandbox python3 -c 'import matplotlib.font_manager'
    mkdir -p /root/.cache
    cp -r /home/sandbox/.cache/matplotlib /root/.cache
