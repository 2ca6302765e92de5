//! The formats that ptyard stores on a workspace's volume.
