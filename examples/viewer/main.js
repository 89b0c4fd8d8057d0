import "three-theia/viewer"
