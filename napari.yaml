name: napari-pinwheel
display_name: "Pinwheel: diffractive spectral imaging"
categories: [Image Processing, Measurement, Visualization, IO]
contributions:
  commands:
    - id: napari-pinwheel.reconstruct
      title: Reconstruct a spectral cube
      python_name: napari_pinwheel.plugin.widgets.reconstruct:ReconstructWidget
    - id: napari-pinwheel.simulate
      title: Simulate captures of a cube
      python_name: napari_pinwheel.plugin.widgets.simulate:SimulateWidget
    - id: napari-pinwheel.spectra
      title: Plot spectra against references
      python_name: napari_pinwheel.plugin.widgets.spectra:SpectraWidget
    - id: napari-pinwheel.view
      title: Set wavelengths and render colour
      python_name: napari_pinwheel.plugin.widgets.view:ViewWidget
    - id: napari-pinwheel.design
      title: Design a DOE
      python_name: napari_pinwheel.plugin.widgets.design:DesignWidget
    - id: napari-pinwheel.load_psf
      title: Load a PSF stack
      python_name: napari_pinwheel.plugin.widgets.load_psf:LoadPSFWidget
    - id: napari-pinwheel.sample
      title: Open the simulated sample
      python_name: napari_pinwheel.plugin.samples:chart_sample
  widgets:
    - command: napari-pinwheel.reconstruct
      display_name: Reconstruct
    - command: napari-pinwheel.spectra
      display_name: Spectra
    - command: napari-pinwheel.view
      display_name: View
    - command: napari-pinwheel.simulate
      display_name: Simulate
    - command: napari-pinwheel.design
      display_name: Design
    - command: napari-pinwheel.load_psf
      display_name: Load PSF
  sample_data:
    - command: napari-pinwheel.sample
      key: chart
      display_name: ColorChecker scene (simulated)
