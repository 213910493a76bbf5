site_name: fdsel
theme: readthedocs
nav:
  - Getting started: index.md
  - Which method when: choosing.md
  - From files to hand-over: workflow.md
  - Criteria and methods: criteria.md
  - The report: report.md
  - Pretreatments and your own method: pretreatments.md
  - Where on the axis: places.md
  - Several responses, and PLS: several-responses.md
  - Identity and one-class models: identity.md
  - Filter instruments and equations: filters.md
  - Checking and transferring: maintenance.md
  - Forward selection: forward.md
  - Where a covariate acts: effects.md
  - A curve as the response: curve-response.md
  - Dimension reduction: sdr.md
  - Holes and sparse curves: holes.md
  - Study design: study-design.md
  - Tutorials: tutorials.md
  - Pipelines, xarray and Dask: pipelines.md
  - Methods: methods.md
  - Coming from fda.usc: fda-usc.md
  - Input formats: formats.md
  - The model file: model-file.md
  - Limits: limits.md
  - Accuracy: accuracy.md
  - Performance: performance.md
  - API reference: api.md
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
