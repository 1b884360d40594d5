//! The parent links of a breadth-first search, from which the path to any node is read back.

/// Each node's parent, and the label of the edge from it. A node is its index here; `None` is the root.
pub struct SearchTree<T>(Vec<(Option<usize>, T)>);

impl<T: Copy> SearchTree<T> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    pub fn add(&mut self, parent: Option<usize>, label: T) -> usize {
        self.0.push((parent, label));
        self.0.len() - 1
    }

    /// The labels from the root to a node.
    pub fn path_to(&self, mut node: Option<usize>) -> Vec<T> {
        let mut labels = Vec::new();
        while let Some(index) = node {
            let (parent, label) = self.0[index];
            labels.push(label);
            node = parent;
        }
        labels.reverse();
        labels
    }
}
