//! Finds which of many paths overlap a given one, without comparing it with each.

use std::collections::{HashMap, HashSet};

use super::{Path, Step};

/// A set of paths that can be searched by overlap.
#[derive(Default)]
pub struct PathIndex<'a> {
    paths: HashSet<&'a Path>,
    /// The paths that start with each run of steps, in the order in which they were given.
    by_prefix: HashMap<&'a [Step], Vec<&'a Path>>,
}

impl<'a> PathIndex<'a> {
    pub fn new(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        let mut index = Self::default();

        for path in paths {
            index.paths.insert(path);

            for length in 0..=path.steps().len() {
                let prefix = &path.steps()[..length];
                index.by_prefix.entry(prefix).or_default().push(path);
            }
        }

        index
    }

    /// The paths that are equal to `path` or lie inside it.
    pub fn within(&self, path: &Path) -> Vec<&'a Path> {
        let found = self.by_prefix.get(path.steps());

        found.cloned().unwrap_or_default()
    }

    /// The paths that are equal to `path`, lie inside it or enclose it.
    pub fn overlapping(&self, path: &Path) -> Vec<&'a Path> {
        let mut found = self.within(path);

        for ancestor in path.ancestors() {
            found.extend(self.paths.get(&ancestor).copied());
        }

        found
    }

    pub fn overlaps(&self, path: &Path) -> bool {
        !self.overlapping(path).is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_agrees_with_comparing_each_path() {
        let root = Path::default();
        let list = root.key("list");
        let paths = [list.index(0).key("a"), list.index(1), list, root.key("b")];
        let index = PathIndex::new(&paths);

        for path in paths.iter().chain([&root, &root.key("c")]) {
            let found: HashSet<&Path> = index.overlapping(path).into_iter().collect();
            let expected = paths.iter().filter(|other| other.overlaps(path)).collect();

            assert_eq!(found, expected, "{path}");
        }
    }
}
