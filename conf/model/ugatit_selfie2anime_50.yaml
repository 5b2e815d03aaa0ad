defaults: [ugatit, _self_]

description: UGATIT between selfies and anime faces, after 50 epochs
source:
  url: "https://drive.google.com/file/d/1V6GbSItG3HZKv3quYs7AP0rr1kOCT3QO/view"
  licence: MIT
