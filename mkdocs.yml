site_name: daskdedup
site_dir: build/site
theme:
  name: readthedocs
  highlightjs: false  # it would be loaded from another site
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - tutorial.md
  - Tasks:
      - web-crawls.md
      - fine-tuning.md
      - code.md
      - leaks.md
      - clusters.md
      - monthly-runs.md
      - datatrove.md
  - Topics:
      - methods.md
      - semantic.md
      - decontamination.md
      - jobs.md
      - files.md
      - formats.md
      - languages.md
      - report.md
      - in-memory.md
  - Reference:
      - options.md
      - api.md
      - summary.md
      - index-format.md
      - accuracy.md
      - speed.md
      - measurements.md
      - architecture.md
