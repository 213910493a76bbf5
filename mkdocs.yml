site_name: fdsel
theme: readthedocs
nav:
  - Getting started: index.md
  - Guides:
      - Choose a method: guides/choosing.md
      - Calibrate: guides/calibration.md
      - Validate: guides/validation.md
      - Describe the study design: guides/study-design.md
      - Set the pretreatment: guides/pretreatments.md
      - Predict new samples: guides/prediction.md
      - Check, transfer and update: guides/maintenance.md
      - Run a model without Python: guides/export.md
      - Test a sample's identity: guides/identity.md
      - Design a filter instrument: guides/filters.md
      - Find where the information lies: guides/interpretation.md
      - Select among covariates: guides/covariates.md
      - Handle missing values: guides/missing-values.md
      - Use scikit-learn, xarray and Dask: guides/pipelines.md
      - Coming from fda.usc: guides/fda-usc.md
      - Tutorials: guides/tutorials.md
  - Reference:
      - Commands: reference/commands.md
      - Input formats: reference/formats.md
      - The model file: reference/model-file.md
      - API: reference/api.md
      - Limits: reference/limits.md
      - Glossary: reference/glossary.md
  - Background:
      - Methods: methods.md
      - Benchmarks: benchmarks.md
      - Map of the code: contributing.md
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            heading_level: 3
            inherited_members: true
            filters: ["!^_"]
            docstring_options:
              warn_unknown_params: false
              warn_missing_types: false
