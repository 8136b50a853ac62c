name: napari-pinwheel
display_name: "Pinwheel: diffractive spectral imaging"
categories: [Image Processing, Measurement, Simulation, Visualization, IO]
contributions:
  commands:
    - id: napari-pinwheel.reconstruct
      title: Reconstruct a spectral cube
      python_name: napari_pinwheel.plugin.widgets:ReconstructWidget
    - id: napari-pinwheel.simulate
      title: Simulate captures of a cube
      python_name: napari_pinwheel.plugin.widgets:SimulateWidget
    - id: napari-pinwheel.spectra
      title: Plot spectra against references
      python_name: napari_pinwheel.plugin.widgets:SpectraWidget
    - id: napari-pinwheel.view
      title: Set wavelengths and render colour
      python_name: napari_pinwheel.plugin.widgets:ViewWidget
    - id: napari-pinwheel.design
      title: Design a DOE
      python_name: napari_pinwheel.plugin.widgets:DesignWidget
    - id: napari-pinwheel.calibrate
      title: Calibrate a camera from pinhole captures
      python_name: napari_pinwheel.plugin.widgets:CalibrateWidget
    - id: napari-pinwheel.refine
      title: Refine a response from a chart
      python_name: napari_pinwheel.plugin.widgets:RefineWidget
    - id: napari-pinwheel.train
      title: Train a network for a camera
      python_name: napari_pinwheel.plugin.widgets:TrainWidget
    - id: napari-pinwheel.load_psf
      title: Load a PSF stack
      python_name: napari_pinwheel.plugin.widgets:LoadPSFWidget
    - id: napari-pinwheel.open_cube
      title: Open a cube, giving what its file omits
      python_name: napari_pinwheel.plugin.widgets:OpenCubeWidget
    - id: napari-pinwheel.read
      title: Open a cube or PSF stack
      python_name: napari_pinwheel.plugin.readers:get_reader
    - id: napari-pinwheel.write_tiff
      title: Save as OME-TIFF
      python_name: napari_pinwheel.plugin.writers:write_layer
    - id: napari-pinwheel.write_envi
      title: Save as ENVI
      python_name: napari_pinwheel.plugin.writers:write_layer
    - id: napari-pinwheel.write_zarr
      title: Save as OME-Zarr
      python_name: napari_pinwheel.plugin.writers:write_layer
    - id: napari-pinwheel.write_matlab
      title: Save as MATLAB
      python_name: napari_pinwheel.plugin.writers:write_layer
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
    - command: napari-pinwheel.calibrate
      display_name: Calibrate
    - command: napari-pinwheel.refine
      display_name: Refine Response
    - command: napari-pinwheel.train
      display_name: Train
    - command: napari-pinwheel.load_psf
      display_name: Load PSF
    - command: napari-pinwheel.open_cube
      display_name: Open Cube
  readers:
    - command: napari-pinwheel.read
      accepts_directories: true
      filename_patterns: [
        "*.hdr", "*.img", "*.raw", "*.dat", "*.bsq", "*.bil", "*.bip", "*.bin", "*.cube", "*.cue", "*.envi",
        "*.float", "*.hyspex", "*.tif", "*.tiff", "*.mat", "*.h5", "*.hdf5", "*.he5", "*.nc", "*.npy", "*.npz",
        "*.exr", "*.zarr",
        "*.3fr", "*.arw", "*.cr2", "*.cr3", "*.crw", "*.dcr", "*.dng", "*.erf", "*.iiq", "*.kdc", "*.mef", "*.mos",
        "*.mrw", "*.nef", "*.nrw", "*.orf", "*.pef", "*.raf", "*.rw2", "*.rwl", "*.sr2", "*.srf", "*.srw",
        # ENVI data often has no suffix. "*" would claim every other file too.
        "*[!.][!.][!.][!.][!.][!.]", "[!.][!.][!.][!.][!.]", "[!.][!.][!.][!.]", "[!.][!.][!.]",
      ]
  writers:
    - command: napari-pinwheel.write_tiff
      display_name: OME-TIFF with wavelengths
      layer_types: [image]
      filename_extensions: [.ome.tif, .ome.tiff]
    - command: napari-pinwheel.write_envi
      display_name: ENVI with wavelengths
      layer_types: [image]
      filename_extensions: [.hdr, .img]
    - command: napari-pinwheel.write_zarr
      display_name: OME-Zarr with wavelengths
      layer_types: [image]
      filename_extensions: [.ome.zarr, .zarr]
    - command: napari-pinwheel.write_matlab
      display_name: MATLAB with wavelengths
      layer_types: [image]
      filename_extensions: [.mat]
  sample_data:
    - command: napari-pinwheel.sample
      key: chart
      display_name: ColorChecker scene (simulated)
