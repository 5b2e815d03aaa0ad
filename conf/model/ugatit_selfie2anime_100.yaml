defaults: [ugatit, _self_]

description: UGATIT between selfies and anime faces, after 100 epochs
source:
  url: "https://drive.google.com/file/d/19xQK2onIy-3S5W5K-XIh85pAg_RNvBVf/view"
  licence: MIT
