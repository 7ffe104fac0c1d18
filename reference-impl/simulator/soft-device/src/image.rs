//! Images, stored row after row with no padding.

use crate::{Allocation, Argument, Error, Machine, Placement, Strided};

/// The size of an image. Unused dimensions are 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageShape {
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    pub pixel_bytes: usize,
}

/// An image. It is read, written and copied with [`Work::CopyRegion`](crate::Work::CopyRegion).
pub struct Image {
    storage: Allocation,
    shape: ImageShape,
}

impl Machine {
    pub fn create_image(&self, placement: Placement, shape: ImageShape) -> Result<Image, Error> {
        let size = [shape.width, shape.height, shape.depth]
            .into_iter()
            .try_fold(shape.pixel_bytes, usize::checked_mul);
        let storage = self.allocate(placement, size.ok_or(Error::OutOfMemory)?, 0)?;
        Ok(Image { storage, shape })
    }
}

impl Image {
    pub fn shape(&self) -> ImageShape {
        self.shape
    }

    /// One side of a copy that starts at pixel `[x, y, z]`.
    pub fn at(&self, [x, y, z]: [usize; 3]) -> Strided {
        let row_pitch = self.shape.width * self.shape.pixel_bytes;
        let whole = Strided {
            address: self.storage.address(),
            row_pitch,
            slice_pitch: row_pitch * self.shape.height,
        };
        whole.at([x * self.shape.pixel_bytes, y, z])
    }

    /// The image as a kernel's argument.
    pub fn argument(&self) -> Argument {
        Argument::Image {
            address: self.storage.address(),
            shape: self.shape,
        }
    }
}
