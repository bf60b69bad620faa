# One head, in the frame of the enclosing HeadPoseArray.

# The bits of `sources`.
uint32 SOURCE_MFDNET=1       # The rotation uses MFDNet on the colour image.
uint32 SOURCE_DEPTH=2        # The position was measured in the depth image.
uint32 SOURCE_FACE_SIZE=4    # The position was inferred from the size of the face or head.
uint32 SOURCE_M2DL_COLOR=8   # The rotation uses M2DL on the colour image.
uint32 SOURCE_M2DL_DEPTH=16  # The rotation uses M2DL on the depth image.
uint32 SOURCE_SURFACE=32     # Rotation and position use a head surface fitted to the depth image.
uint32 SOURCE_WHOLE_HEAD=64  # The rotation uses the whole-head network, which sees from any side.
uint32 SOURCE_FACE_HIDDEN=128  # No face shows. The box is the whole head's.
uint32 SOURCE_ODOMETRY=256   # The rotation uses how the head's own surface moved since earlier frames.

# The same for as long as the head is tracked. Its TF frame is face_<id>.
string id

# The origin is the sellion. x points forward, y to the person's left, and z up (REP-155).
# The covariance is of x, y, z in m^2, then of d in R_true = exp([d]x) R in rad^2, all along the
# axes of the message's frame.
geometry_msgs/PoseWithCovariance pose

# The distribution of the rotation. Its mode is the orientation above.
MatrixFisher fisher

# The part of the face's box, or with SOURCE_FACE_HIDDEN the head's, that lies in the colour image, in pixels.
sensor_msgs/RegionOfInterest box

# The probability that this is a human face, or with SOURCE_FACE_HIDDEN a human head.
float32 confidence

uint32 sources

# The probability that the camera lies within the cone about the head's x axis.
float32 facing_camera

# The same for each of the enclosing message's `targets`.
float32[] facing_targets
