description: A recurrent layer, whose loop the device steps through
source: {url: checkpoint/recurrent}
outputs: ["states:0"]
targets: [stepped]
